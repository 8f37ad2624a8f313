/** Checks the planner against the clock. It uses the library's inner classes, so it runs on the class path. */
package dev.isomer.bench.planner;
