/** Isomer's side of the comparisons with Hugging Face's {@code tokenizers}. */
package dev.isomer.bench.tokenizer;
