package dev.isomer.text.grammar;

/** A string of {@code least} to {@code most} code points from {@code language}. */
record StringShape(RegularLanguage language, int least, int most, Notation notation) implements JsonShape {
    @Override
    public boolean fits(int room) {
        return language.canEnd(0, least, most);
    }

    @Override
    public DfaState start(int room, LazyDfa machine) {
        return notation.string(StringTerm.start(language, least, most), machine);
    }

    boolean contains(String text) {
        int length = text.codePointCount(0, text.length());
        return length >= least && length <= most && language.automaton().matches(text);
    }
}
