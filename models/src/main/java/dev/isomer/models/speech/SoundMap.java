package dev.isomer.models.speech;

import dev.isomer.models.audio.Spectrogram;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Where a window has sound, and where silence, in which Whisper invents text. It goes by the levels of a few bands of pitch in tiles of
 * 200 ms. A tile has sound if it is loud, or is a burst: speech rises and falls, however faint it is, and steady noise does not.
 */
final class SoundMap {
    private static final int TILE_FRAMES = 20;
    private static final int MELS_A_BAND = 10;

    /** How many tiles on each side a tile is compared with. */
    private static final int REACH = 5;

    /** The features grow by 1 in 40 dB. This level is a little above the rounding noise of 16-bit samples. */
    private static final float INAUDIBLE = -1.25f;

    /** White noise has this level at 25 dB below full scale. */
    private static final float LOUD = 0.5f;

    /** 6 dB, which steady noise does not rise and fall by. */
    private static final float RISE = 0.15f;

    /** 2.5 dB. Steady noise ripples so much in a stray tile, and speech that is as loud as the noise in about every other. */
    private static final float RIPPLE = 0.0625f;

    /** So many ripples within reach are bursts. */
    private static final int CROWD = 4;

    /** One word can fill a recording of so many tiles, with no rise or fall. */
    private static final int WORD = 2;

    /** The tiles before the window, and from {@link #first} on its own. */
    private final List<float[]> tiles;

    private final int first;
    private final int frames;
    private final BitSet bursts = new BitSet();
    private final BitSet sound = new BitSet();

    /** @param before what the last window's map gave as {@link #before} this one */
    SoundMap(Ops ops, Spectrogram.Window window, List<float[]> before) {
        tiles = new ArrayList<>(before);
        first = before.size();
        frames = window.frames();
        int bands = (int) Math.max(1, window.features().shape(0) / MELS_A_BAND);
        long mels = window.features().shape(0) / bands;
        Tensor audible =
                ops.maximum(window.features().slice(0, 0, bands * mels), Tensor.wrap(new float[] {INAUDIBLE}, 1));
        float[] levels = ops.mean(audible.reshape(bands, mels, -1, TILE_FRAMES), 1, 3)
                .transpose(0, 1)
                .toFloatArray();
        // A tile that is partly padding would look like a fall, so it counts only where it is all that there is.
        int count = Math.max(frames / TILE_FRAMES, before.isEmpty() ? 1 : 0);
        for (int tile = 0; tile < count; tile++) {
            tiles.add(Arrays.copyOfRange(levels, tile * bands, (tile + 1) * bands));
        }
        BitSet ripples = new BitSet();
        for (int tile = 0; tile < count; tile++) {
            ripples.set(tile, standsOut(first + tile, RIPPLE));
        }
        float enough = tiles.size() <= WORD ? INAUDIBLE + RISE : LOUD;
        for (int tile = 0; tile < count; tile++) {
            int near = ripples.get(Math.max(0, tile - REACH), tile + REACH + 1).cardinality();
            bursts.set(tile, ripples.get(tile) && (near >= CROWD || standsOut(first + tile, RISE)));
            float[] own = tiles.get(first + tile);
            sound.set(tile, bursts.get(tile) || IntStream.range(0, bands).anyMatch(band -> own[band] > enough));
        }
    }

    /** Returns whether a band of a tile is higher, by some amount, than it is both shortly before and shortly after. */
    private boolean standsOut(int tile, float rise) {
        float[] own = tiles.get(tile);
        return tiles.size() > 1
                && IntStream.range(0, own.length)
                        .anyMatch(band -> dips(Math.max(0, tile - REACH), tile, band, own[band] - rise)
                                && dips(tile + 1, Math.min(tiles.size(), tile + 1 + REACH), band, own[band] - rise));
    }

    /** Past either end, anything may be. */
    private boolean dips(int from, int to, int band, float level) {
        return from == to || tiles.subList(from, to).stream().anyMatch(tile -> tile[band] < level);
    }

    /** Returns the first frame with sound, or the number of frames if there is none. */
    int firstSound() {
        return sound.isEmpty() ? frames : sound.nextSetBit(0) * TILE_FRAMES;
    }

    /** Returns whether there is sound between two frames, which may lie outside the window. */
    boolean hasSound(int from, int to) {
        return !sound.get(Math.max(0, from) / TILE_FRAMES, Math.ceilDiv(to, TILE_FRAMES))
                .isEmpty();
    }

    /** Returns whether it has no bursts, though there is enough audio to show one. */
    boolean isSteady() {
        return bursts.isEmpty() && tiles.size() > REACH;
    }

    /** Returns the levels just before a frame. */
    List<float[]> before(int frame) {
        int end = Math.min(tiles.size(), first + frame / TILE_FRAMES);
        return List.copyOf(tiles.subList(Math.max(0, end - REACH), end));
    }
}
