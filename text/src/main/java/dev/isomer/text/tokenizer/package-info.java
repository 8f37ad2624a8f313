/**
 * Text to token ids and back, in agreement with Hugging Face's {@code tokenizers} library. {@link
 * dev.isomer.text.tokenizer.TokenizerJson} and {@link dev.isomer.text.tokenizer.GgufTokenizer} read a
 * file into parts that know nothing of files, and {@link
 * dev.isomer.text.tokenizer.TokenizerPipeline} runs them in order: added tokens, normalizers, pre-tokenizers, and a model of words.
 * Patterns run on a small engine of our own, because {@code java.util.regex} gives Oniguruma's syntax other meanings,
 * overflows the stack on long runs, and cannot be bounded in time.
 */
package dev.isomer.text.tokenizer;
