/**
 * What needs no parser in reading JSON: typed access to parsed values, the limits, and the words for faults. It is here so
 * that snapshots, tuning files and models' files are refused alike. Exported only to Isomer's own modules.
 */
package dev.isomer.runtime.json;
