/**
 * Maps safetensors weights into memory. A file is an 8-byte little-endian length, a JSON header of that length that
 * gives each tensor's type, shape and byte range, and then the tensors, with no gaps. A sharded model adds an index
 * that says which file holds each tensor. Every header is checked when the model is opened; no tensor is read.
 */
package dev.isomer.formats.safetensors;
