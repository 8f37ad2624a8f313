/** The isomer command. */
package dev.isomer.cli;
