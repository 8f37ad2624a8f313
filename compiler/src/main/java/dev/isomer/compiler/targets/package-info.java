/** The list of back ends, and the choice among them. Exported only to Isomer's own modules. */
package dev.isomer.compiler.targets;
