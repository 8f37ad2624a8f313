package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pattern in Oniguruma's syntax, run by a backtracking machine whose stack is on the heap. Immutable.
 *
 * <p>A search that runs long starts to remember which forks failed at which positions, and never tries them there
 * again. With no back-references a failure stays a failure, so this changes no match, and it keeps the time linear.
 * What can still repeat, such as a look-ahead that succeeds far ahead at every position, ends at a step limit.
 */
final class Regex {
    enum Op {
        /** Consumes one character of the set. */
        CHAR,
        /** Goes on to the next instruction and, if that fails, to the one at the offset. */
        FORK,
        JUMP,
        /** Runs the body that follows, up to its MATCH. If it matches, goes on at the offset, having consumed nothing. */
        AHEAD,
        NOT_AHEAD,
        /** As AHEAD, but consumes what the body matched, and never gives any of it back. */
        ATOMIC,
        /** Requires the character before to be of the set. */
        BEHIND,
        NOT_BEHIND,
        MATCH
    }

    /** Offsets are relative, so that code can be joined and repeated as it is. */
    record Instruction(Op op, int offset, CharClass set) {
        private static final CharClass NOTHING = CharClass.ranges();

        Instruction(Op op, int offset) {
            this(op, offset, NOTHING);
        }
    }

    /** How a pattern was made from its source. */
    enum Kind {
        PATTERN,
        LITERAL,
        PUNCTUATION
    }

    private static final int PLAIN_STEPS_PER_CHAR = 64;

    private final Kind kind;
    private final String source;
    private final Instruction[] program;

    private Regex(Kind kind, String source, List<Instruction> code) {
        this.kind = kind;
        this.source = source;
        program = code.toArray(new Instruction[code.size() + 1]);
        program[code.size()] = new Instruction(Op.MATCH, 0);
    }

    /** Compiles {@code pattern}, or refuses it with a message that completes "the pattern …". */
    static Regex compile(String pattern) {
        return new Regex(Kind.PATTERN, pattern, RegexCompiler.compile(pattern));
    }

    /** Returns a pattern that matches exactly {@code text}. */
    static Regex literal(String text) {
        RegexCompiler.checkSize(text.length());
        List<Instruction> code = new ArrayList<>();
        for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
            code.add(new Instruction(Op.CHAR, 0, CharClass.ranges(text.codePointAt(at), text.codePointAt(at))));
        }
        return new Regex(Kind.LITERAL, text, code);
    }

    /** Returns a pattern that matches one punctuation mark. */
    static Regex punctuation() {
        return new Regex(
                Kind.PUNCTUATION,
                "Punctuation",
                List.of(new Instruction(Op.CHAR, 0, LegacyUnicodeClasses.PUNCTUATION)));
    }

    Kind kind() {
        return kind;
    }

    String source() {
        return source;
    }

    /** Returns the start and the end of each match. An empty match does not count right after another match. */
    IntList findAll(String text) {
        IntList bounds = new IntList();
        Search search = new Search(text);
        int lastEnd = -1;
        int at = 0;
        while (at <= text.length()) {
            int end = search.run(0, at);
            if (end > lastEnd) {
                bounds.add(at);
                bounds.add(end);
                lastEnd = end;
            }
            if (end > at) {
                at = end;
            } else {
                at += at < text.length() ? Character.charCount(text.codePointAt(at)) : 1;
            }
        }
        return bounds;
    }

    private final class Search {
        private final String text;

        /** The forks whose second branch is yet to be tried: an instruction, and the first and last of a run of positions. */
        private final IntList forks = new IntList();

        /** For each fork, the positions at which its first branch failed; null while the search is cheap. */
        private @Nullable BitSet @Nullable [] failed;

        private long stepsLeft;

        Search(String text) {
            this.text = text;
            stepsLeft = PLAIN_STEPS_PER_CHAR * (text.length() + 1L);
        }

        /** Returns where the code from {@code pc} ends its match, or -1. Recurses only as deep as groups nest. */
        int run(int pc, int at) {
            int floor = forks.size();
            while (true) {
                if (--stepsLeft < 0) {
                    startRemembering();
                }
                Instruction instruction = program[pc];
                boolean alive = true;
                switch (instruction.op()) {
                    case CHAR -> {
                        int c = at < text.length() ? text.codePointAt(at) : -1;
                        alive = c >= 0 && instruction.set().test(c);
                        at += Character.charCount(c);
                        pc++;
                    }
                    case FORK -> {
                        if (hasFailed(pc, at)) {
                            pc += instruction.offset();
                        } else {
                            push(pc++, at, floor);
                        }
                    }
                    case JUMP -> pc += instruction.offset();
                    case AHEAD, NOT_AHEAD, ATOMIC -> {
                        int end = run(pc + 1, at);
                        alive = (end >= 0) != (instruction.op() == Op.NOT_AHEAD);
                        at = instruction.op() == Op.ATOMIC ? end : at;
                        pc += instruction.offset();
                    }
                    case BEHIND, NOT_BEHIND -> {
                        boolean found = at > 0 && instruction.set().test(text.codePointBefore(at));
                        alive = found == (instruction.op() == Op.BEHIND);
                        pc++;
                    }
                    case MATCH -> {
                        forks.truncate(floor);
                        return at;
                    }
                }
                if (!alive) {
                    if (forks.size() == floor) {
                        return -1;
                    }
                    int top = forks.size() - 3;
                    pc = forks.get(top);
                    at = forks.get(top + 2);
                    forks.set(top + 2, at - 1);
                    forks.truncate(at == forks.get(top + 1) ? top : top + 3);
                    noteFailure(pc, at);
                    pc += program[pc].offset();
                }
            }
        }

        /** A loop over a long run of characters takes one entry. */
        private void push(int pc, int at, int floor) {
            int top = forks.size() - 3;
            if (top >= floor && forks.get(top) == pc && forks.get(top + 2) == at - 1) {
                forks.set(top + 2, at);
            } else {
                forks.add(pc);
                forks.add(at);
                forks.add(at);
            }
        }

        private void startRemembering() {
            if (failed != null) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "The tokenizer's pattern " + source + " takes too many steps on a stretch of " + text.length()
                                + " characters of this text.");
            }
            failed = new BitSet[program.length];
            stepsLeft = 50_000_000 + 4L * program.length * text.length();
        }

        private boolean hasFailed(int pc, int at) {
            BitSet positions = failed == null ? null : failed[pc];
            return positions != null && positions.get(at);
        }

        private void noteFailure(int pc, int at) {
            if (failed != null) {
                BitSet positions = failed[pc];
                if (positions == null) {
                    positions = new BitSet();
                    failed[pc] = positions;
                }
                positions.set(at);
            }
        }
    }
}
