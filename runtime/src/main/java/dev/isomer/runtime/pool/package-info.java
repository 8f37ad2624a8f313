/** The built-in schedules and their threads, and what they offer to task graphs beyond {@code forRange}. Not exported. */
package dev.isomer.runtime.pool;
