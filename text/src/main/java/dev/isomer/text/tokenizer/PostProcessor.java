package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Encoding;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/**
 * The tokens that a model expects around a text and around a pair, and what becomes of the spaces in offsets.
 *
 * @param pair has no slots if the tokenizer's file does not say how to join two texts
 */
record PostProcessor(Template single, Template pair, Trim trim) {
    /** The most tokens that a template adds. */
    static final int MAX_SPECIAL_TOKENS = 1000;

    static final Template UNKNOWN = new Template(List.of());

    /** Whether a token's offsets leave out the spaces at its ends. The order is part of the saved form. */
    enum Trim {
        NEVER,
        ALWAYS,
        /** One space before the first token stays, since the tokenizer may have put it there. */
        EXCEPT_PREFIX;

        static Trim of(boolean trimOffsets, boolean addPrefixSpace) {
            return !trimOffsets ? NEVER : addPrefixSpace ? EXCEPT_PREFIX : ALWAYS;
        }
    }

    /** The place of text 0 or 1, or else, if {@code sequence} is {@link Encoding#NONE}, of the token {@code id}. */
    record Slot(int sequence, int id, int typeId) {
        static Slot text(int sequence, int typeId) {
            return new Slot(sequence, 0, typeId);
        }

        static Slot token(int id, int typeId) {
            return new Slot(Encoding.NONE, id, typeId);
        }
    }

    /** Texts and special tokens, in order. */
    record Template(List<Slot> slots) {
        static Template of(Slot... slots) {
            return new Template(List.of(slots));
        }

        int specialTokens() {
            return count(Encoding.NONE);
        }

        /** Returns whether it has each of one or two texts once, and no other. */
        boolean holds(int texts) {
            return count(0) == 1 && count(1) == texts - 1;
        }

        private int count(int sequence) {
            int count = 0;
            for (Slot slot : slots) {
                count += slot.sequence == sequence ? 1 : 0;
            }
            return count;
        }

        /** Returns how many of {@code maxTokens} are left for the texts. */
        int room(int maxTokens) {
            if (maxTokens < specialTokens()) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "A limit of " + maxTokens + " tokens is below the " + specialTokens()
                                + " that the tokenizer puts around every " + (holds(1) ? "text." : "pair."));
            }
            return maxTokens - specialTokens();
        }

        /** Returns {@code ids[from, to)} in the place of the one text. */
        int[] around(int[] ids, int from, int to) {
            int[] all = new int[specialTokens() + to - from];
            int at = 0;
            for (Slot slot : slots) {
                if (slot.sequence == Encoding.NONE) {
                    all[at++] = slot.id;
                } else {
                    System.arraycopy(ids, from, all, at, to - from);
                    at += to - from;
                }
            }
            return all;
        }

        private static Template read(TableReader in) {
            return new Template(in.list(
                    MAX_SPECIAL_TOKENS + 2,
                    () -> new Slot(
                            in.integer(Encoding.NONE, 2),
                            in.integer(0, TokenizerTables.ID_LIMIT),
                            in.integer(0, Integer.MAX_VALUE))));
        }

        private void write(TableWriter out) {
            out.list(slots, slot -> out.integer(slot.sequence).integer(slot.id).integer(slot.typeId));
        }
    }

    /** Returns one that frames the second text of a pair as it does the first, as {@code transformers} does by default. */
    static PostProcessor around(int[] before, int[] after) {
        List<Slot> first = framed(before, 0, after);
        List<Slot> both = new ArrayList<>(first);
        both.addAll(framed(before, 1, after));
        return new PostProcessor(new Template(first), new Template(both), Trim.NEVER);
    }

    private static List<Slot> framed(int[] before, int sequence, int[] after) {
        List<Slot> slots = new ArrayList<>();
        for (int id : before) {
            slots.add(Slot.token(id, sequence));
        }
        slots.add(Slot.text(sequence, sequence));
        for (int id : after) {
            slots.add(Slot.token(id, sequence));
        }
        return slots;
    }

    /** Returns one that adds no tokens. */
    static PostProcessor none() {
        return around(new int[0], new int[0]);
    }

    /** Returns BERT's {@code [CLS] A [SEP] B [SEP]}, where B and the last token are of type 1. */
    static PostProcessor bert(int cls, int sep) {
        Slot start = Slot.token(cls, 0);
        Slot end = Slot.token(sep, 0);
        return new PostProcessor(
                Template.of(start, Slot.text(0, 0), end),
                Template.of(start, Slot.text(0, 0), end, Slot.text(1, 1), Slot.token(sep, 1)),
                Trim.NEVER);
    }

    /** Returns RoBERTa's {@code <s> A </s></s> B </s>}, all of type 0. */
    static PostProcessor roberta(int cls, int sep) {
        Slot start = Slot.token(cls, 0);
        Slot end = Slot.token(sep, 0);
        return new PostProcessor(
                Template.of(start, Slot.text(0, 0), end),
                Template.of(start, Slot.text(0, 0), end, end, Slot.text(1, 0), end),
                Trim.NEVER);
    }

    PostProcessor with(Trim newTrim) {
        return new PostProcessor(single, pair, newTrim);
    }

    static PostProcessor read(TableReader in) {
        Template single = Template.read(in);
        Template pair = Template.read(in);
        in.require(
                single.holds(1) && (pair.holds(2) || pair.slots.isEmpty()), "a template lacks a text or repeats one");
        return new PostProcessor(single, pair, in.choice(List.of(Trim.values())));
    }

    void write(TableWriter out) {
        single.write(out);
        pair.write(out);
        out.choice(trim, List.of(Trim.values()));
    }

    /** Returns the first of the tokens before a text, if there are any. */
    OptionalInt start() {
        Slot first = single.slots.getFirst();
        return first.sequence == Encoding.NONE ? OptionalInt.of(first.id) : OptionalInt.empty();
    }

    /** Returns the template for one text or for two, if asked without its special tokens. */
    Template template(boolean forPair, boolean specialTokens) {
        Template whole = forPair ? pair : single;
        if (whole.slots.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "The tokenizer does not say how to join two texts: its post_processor needs a \"pair\" that holds"
                            + " each text once.");
        }
        return specialTokens
                ? whole
                : new Template(whole.slots.stream()
                        .filter(slot -> slot.sequence != Encoding.NONE)
                        .toList());
    }
}
