/** Who runs the work: schedules and tracing. */
package dev.isomer.runtime;
