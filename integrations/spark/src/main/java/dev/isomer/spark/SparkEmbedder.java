package dev.isomer.spark;

import dev.isomer.models.Embedder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.spark.executor.ShippedModel;
import dev.isomer.spark.plan.Embed;
import dev.isomer.spark.plan.PlanBatches;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.classic.ExpressionUtils;

/**
 * An embedding model as column functions.
 *
 * <pre>{@code
 * var model = SparkEmbedder.load(spark, "sentence-transformers/all-MiniLM-L6-v2");
 * corpus.withColumn("vector", model.embed(col("text")));
 * }</pre>
 *
 * <p>The vectors have the bits that an {@link Embedder} gives, however the rows are partitioned. Texts are embedded in
 * batches, for which this class adds an optimizer rule and a strategy to the session. Executors get the model from the
 * driver. Thread-safe.
 */
public final class SparkEmbedder {
    private final ShippedModel model;
    private final int dimensions;

    private SparkEmbedder(ShippedModel model, int dimensions) {
        this.model = model;
        this.dimensions = dimensions;
    }

    /** Loads a model on the driver, as {@link Embedder#load(String)} does, and makes it available to the executors. */
    public static SparkEmbedder load(SparkSession spark, String model) {
        try (Embedder embedder = Embedder.load(model)) {
            return of(spark, embedder);
        }
    }

    /**
     * Makes an embedder's model available to the executors, with its options, such as its default prompt and dimensions. The embedder
     * may be closed afterwards.
     */
    public static SparkEmbedder of(SparkSession spark, Embedder embedder) {
        prepare(spark);
        return new SparkEmbedder(
                ShippedModel.of(JavaSparkContext.fromSparkContext(spark.sparkContext()), embedder),
                embedder.dimensions());
    }

    static void prepare(SparkSession spark) {
        if (!(spark instanceof org.apache.spark.sql.classic.SparkSession classic)) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "Isomer must run in Spark's driver, and this session is a Spark Connect client.");
        }
        PlanBatches.install(classic);
    }

    /** Returns the number of components in a vector. */
    public int dimensions() {
        return dimensions;
    }

    /** Returns each text's vector, as an {@code array<float>}, or null for null. Analysis refuses any other type than string. */
    public Column embed(Column text) {
        return embedding(text).getField("vector");
    }

    /**
     * Returns each text's {@link dev.isomer.models.Embedding}, as a {@code struct<vector: array<float>, tokens: int,
     * truncated: boolean>}, or null for null.
     */
    public Column embedding(Column text) {
        return ExpressionUtils.column(new Embed(ExpressionUtils.expression(text), model));
    }
}
