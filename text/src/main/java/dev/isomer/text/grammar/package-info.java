/**
 * Constrained decoding. A {@code Grammar} says what may be written, and a {@code Constraint} follows one text through
 * it and masks the tokens that would leave it.
 *
 * <p>A schema is read into {@code Subschema}s and compiled into {@code ValueSet}s, each a choice of {@code JsonShape}s.
 * A {@code Notation} says how they are spelled. What remains to be written is a {@code GrammarTerm}, and reading a byte takes its derivative. No term stands for an
 * empty language, so whatever is allowed can be completed.
 */
package dev.isomer.text.grammar;
