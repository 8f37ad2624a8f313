/**
 * A model's conventions for text: its chat template, which turns a conversation into ids, the tokens that end an answer,
 * and the thoughts, tool calls and stop strings in that answer. {@link dev.isomer.text.chat.TextFormat} is the way in.
 */
package dev.isomer.text.chat;
