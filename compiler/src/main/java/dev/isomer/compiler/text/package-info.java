/**
 * Text and JSON files as people really save them: with a byte order mark, in UTF-16, or with Windows line ends. Every
 * reader has a size limit, and every error names the file and the line or key.
 */
package dev.isomer.compiler.text;
