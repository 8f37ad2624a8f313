/** What the built-in schedules offer to task graphs beyond {@code forRange}. Not exported. */
package dev.isomer.runtime.crew;
