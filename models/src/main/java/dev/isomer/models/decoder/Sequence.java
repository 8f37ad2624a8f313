package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The pages that hold one text's keys and values. For one thread at a time, which may open and close it while other
 * sequences take a step.
 */
public final class Sequence implements AutoCloseable {
    private final PrefixCache cache;
    private final @Nullable String scope;
    private final int promptLength;
    private final List<Integer> pages = new ArrayList<>();
    private final List<PrefixCache.Entry> shared = new ArrayList<>();

    /** The ids after the shared pages. */
    private final List<Integer> tail = new ArrayList<>();

    private int length;

    /** Starts with what is cached of a prompt, short of its last token, whose step gives the logits. */
    Sequence(PrefixCache cache, int[] prompt, @Nullable String scope) {
        this.cache = cache;
        this.scope = cache.enabled() ? scope : null;
        this.promptLength = prompt.length;
        while (this.scope != null && length + PAGE < prompt.length) {
            PrefixCache.Entry entry = cache.find(nextKey(
                    this.scope,
                    Arrays.stream(prompt, length, length + PAGE).boxed().toList()));
            if (entry == null) {
                break;
            }
            shared.add(entry);
            pages.add(entry.page);
            length += PAGE;
        }
    }

    private PrefixCache.Key nextKey(String within, List<Integer> ids) {
        return new PrefixCache.Key(within, shared.isEmpty() ? null : shared.getLast(), List.copyOf(ids));
    }

    /** Returns the number of tokens whose keys and values it holds. */
    public int length() {
        return length;
    }

    /** Makes room for more tokens, and at once for all the prompt, so that the pool moves once and while it is small. */
    void reserve(int tokens) {
        int missing = Math.ceilDiv(Math.max(promptLength, length + tokens), PAGE) - pages.size();
        if (missing > 0) {
            pages.addAll(cache.take(missing));
        }
    }

    /** Returns the pool's number for one of its pages, or for its last if it has fewer. */
    int page(int index) {
        return pages.get(Math.min(index, pages.size() - 1));
    }

    /** Counts ids whose step has run, and shares the pages that they filled. */
    void advance(int[] ids) {
        length += ids.length;
        if (scope == null) {
            return;
        }
        for (int id : ids) {
            tail.add(id);
            if (tail.size() == PAGE) {
                PrefixCache.Entry entry = cache.share(nextKey(scope, tail), pages.get(shared.size()));
                pages.set(shared.size(), entry.page);
                shared.add(entry);
                tail.clear();
            }
        }
    }

    /** Returns its pages. */
    @Override
    public void close() {
        cache.release(pages, shared);
        pages.clear();
        shared.clear();
    }
}
