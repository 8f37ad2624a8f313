/** The entries and lanes of a file in the Trace Event format. Not exported. */
package dev.isomer.runtime.trace;
