/** Reads JSON into plain values, and writes them. Every error names the file and the line. */
package dev.isomer.formats.json;
