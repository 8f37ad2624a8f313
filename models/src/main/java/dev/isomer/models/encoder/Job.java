package dev.isomer.models.encoder;

import dev.isomer.models.saved.ModelKind;

/** What an encoder is loaded for. */
public enum Job {
    EMBED(ModelKind.EMBEDDING, "embedder", "embedding"),
    RERANK(ModelKind.RERANKING, "reranker", "reranking"),
    CLASSIFY(ModelKind.CLASSIFICATION, "classifier", "classifying"),
    TRANSCRIBE(ModelKind.TRANSCRIPTION, "transcriber", "transcribing");

    final ModelKind kind;

    /** What messages call the loaded model, and its work. */
    final String noun;

    final String activity;

    Job(ModelKind kind, String noun, String activity) {
        this.kind = kind;
        this.noun = noun;
        this.activity = activity;
    }
}
