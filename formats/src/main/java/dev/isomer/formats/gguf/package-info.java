/**
 * Maps GGUF models into memory. A file is a magic number, a version, typed keys and values, each tensor's name, shape,
 * type and offset, and then the tensors, each at a multiple of the file's alignment. A split model is several such
 * files with numbered names, the first of which has the metadata. Every header is checked when the model is opened; no
 * tensor is read.
 */
package dev.isomer.formats.gguf;
