/**
 * Who runs the work. A {@link dev.isomer.runtime.Schedule} cuts a range into chunks and runs them on the caller and its
 * helpers; a {@link dev.isomer.runtime.TraceSink} attached to it hears what ran where, and what was asked for and not
 * delivered. {@link dev.isomer.runtime.IsomerException} is the refusal that every module throws.
 */
package dev.isomer.runtime;
