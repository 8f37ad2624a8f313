/** Text to tokens and back, with no model loaded: see {@link dev.isomer.text.Tokenizer} and {@link dev.isomer.text.TextSplitter}. */
package dev.isomer.text;
