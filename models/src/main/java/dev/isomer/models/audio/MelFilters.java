package dev.isomer.models.audio;

/** Triangular filters of equal area on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above. */
final class MelFilters {
    private static final double KNEE_HERTZ = 1000;
    private static final double KNEE_MELS = 15;
    private static final double LOG_STEP = StrictMath.log(6.4) / 27;

    private MelFilters() {}

    /** Returns {@code [frequencies, bins]} for frequencies that are {@code spacing} Hz apart. The filters reach up to {@code highest} Hz. */
    static float[] table(int frequencies, double spacing, int bins, double highest) {
        double step = (KNEE_MELS + StrictMath.log(highest / KNEE_HERTZ) / LOG_STEP) / (bins + 1);
        float[] table = new float[frequencies * bins];
        for (int bin = 0; bin < bins; bin++) {
            double low = hertz(bin * step);
            double middle = hertz((bin + 1) * step);
            double high = hertz((bin + 2) * step);
            for (int f = 0; f < frequencies; f++) {
                double height = Math.min((f * spacing - low) / (middle - low), (high - f * spacing) / (high - middle));
                table[f * bins + bin] = (float) (Math.max(0, height) * 2 / (high - low));
            }
        }
        return table;
    }

    private static double hertz(double mels) {
        return mels < KNEE_MELS
                ? mels * KNEE_HERTZ / KNEE_MELS
                : KNEE_HERTZ * StrictMath.exp(LOG_STEP * (mels - KNEE_MELS));
    }
}
