/** What the operating system reports of the processor. Not exported. */
package dev.isomer.compiler.cpu;
