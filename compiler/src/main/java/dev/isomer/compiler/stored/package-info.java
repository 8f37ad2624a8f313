/**
 * Algorithms and the steps of schedules as bytes, for saved programs. A reader builds only through the checks that a user's own
 * calls pass, so no file can describe a kernel that Java code could not. Tags and enum constants are stored by name, and those names
 * must never change.
 */
package dev.isomer.compiler.stored;
