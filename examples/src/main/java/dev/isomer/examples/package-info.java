/**
 * One class for each lesson, which {@code examples/run NAME} compiles and runs. A lesson's {@code run} takes the
 * sizes and returns what it computed, so that the tests can run it small.
 */
package dev.isomer.examples;
