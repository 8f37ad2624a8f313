/** Model files, tokenizers, chat templates, the hub and generation. */
package dev.isomer.models;
