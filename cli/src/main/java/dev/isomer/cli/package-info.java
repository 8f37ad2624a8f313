/**
 * The {@code isomer} command: {@link dev.isomer.cli.Main} and a file for each subcommand. Results go to standard output,
 * and everything else to standard error.
 */
package dev.isomer.cli;
