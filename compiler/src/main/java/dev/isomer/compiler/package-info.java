/** One kernel: algorithms, loop schedules, lowering and back ends. */
package dev.isomer.compiler;
