package dev.isomer.text.chat;

/** Divides what a model writes into thoughts and answer. Not thread-safe. */
interface ThoughtReader {
    /** Where the parts go. A piece may be empty. */
    interface Parts {
        void thought(String piece);

        void answer(String piece);

        /** Hears that the answer goes on with a message to a tool. */
        void addressed(String recipient);
    }

    void text(String piece);

    /**
     * Takes one of the syntax's markers.
     *
     * @param text what it adds to a text where it means nothing
     */
    void marker(String marker, String text);

    /** Passes on what is held back. */
    void finish();

    /** Returns whether the next text is a thought. */
    boolean thinking();
}
