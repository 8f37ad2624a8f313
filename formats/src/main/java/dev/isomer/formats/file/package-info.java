/**
 * What the formats share: mapped files and their tensors, and text as people really save it, with a byte order mark, in
 * UTF-16, or with Windows line ends. Every reader has a size limit, and every error names the file.
 */
package dev.isomer.formats.file;
