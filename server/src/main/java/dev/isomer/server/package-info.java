/**
 * OpenAI's HTTP API over a language model and an embedder. Batching, queue limits and cancellation belong to the models;
 * this package translates. A request has one thread, which blocks, and only that thread touches its connection.
 */
package dev.isomer.server;
