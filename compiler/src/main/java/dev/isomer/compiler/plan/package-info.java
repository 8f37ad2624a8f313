/** Chooses a loop schedule for an algorithm that comes without one. */
package dev.isomer.compiler.plan;
