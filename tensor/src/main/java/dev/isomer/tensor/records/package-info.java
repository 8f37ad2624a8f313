/**
 * Tuning files: the schedules that won on a machine, by the kernel that each is for, and that machine's cost constants.
 */
package dev.isomer.tensor.records;
