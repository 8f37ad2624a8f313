/** A language model's decoder, shared among callers a step at a time, and the admission of their requests. */
package dev.isomer.models.generation;
