/**
 * LangChain4j's models, run in this JVM: {@link IsomerChatModel}, {@link IsomerStreamingChatModel} and
 * {@link IsomerEmbeddingModel}. {@link IsomerDocumentSplitter} and {@link IsomerTokenCountEstimator} need only a
 * model's tokenizer. Loading fails with an {@code IsomerException}, and a request with one of LangChain4j's
 * exceptions.
 */
@NullMarked
package dev.isomer.langchain4j;

import org.jspecify.annotations.NullMarked;
