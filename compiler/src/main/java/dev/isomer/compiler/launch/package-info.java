/**
 * From a kernel's code to running it, for every back end. Emitted code has no bounds checks, so every call first passes the
 * {@link dev.isomer.compiler.launch.LaunchCheck}; an {@link dev.isomer.compiler.launch.Executable} then divides its blocks
 * among a schedule's workers. Exported only to Isomer's own modules.
 */
package dev.isomer.compiler.launch;
