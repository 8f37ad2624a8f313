/** Text to token ids and back, with no model loaded: see {@link dev.isomer.text.Tokenizer}. */
package dev.isomer.text;
