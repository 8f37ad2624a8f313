/** The operating system: executable memory, calls into native code, and what it tells of the CPU. */
package dev.isomer.compiler.system;
