/**
 * From a compiled kernel to running code. Emitted code has no bounds checks, so every call first passes the {@link
 * dev.isomer.compiler.launch.LaunchCheck}; a {@link dev.isomer.compiler.launch.Launch} then divides its blocks among a
 * schedule's workers. Exported only to the modules above.
 */
package dev.isomer.compiler.launch;
