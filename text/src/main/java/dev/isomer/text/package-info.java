/** Text to token ids and back, with no model loaded: see {@link dev.isomer.text.AutoTokenizer}. */
package dev.isomer.text;
