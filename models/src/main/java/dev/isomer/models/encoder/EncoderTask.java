package dev.isomer.models.encoder;

/** What an encoder's last layer gives. */
public enum EncoderTask {
    /** A vector for each token or, from an export that pools, for each text. */
    FEATURE_EXTRACTION,

    /** The logits of the labels, for each text. */
    SEQUENCE_CLASSIFICATION,

    /** The logits of the labels, for each token. */
    TOKEN_CLASSIFICATION,

    /** A language model's logits of the token that follows each text. */
    TEXT_GENERATION
}
