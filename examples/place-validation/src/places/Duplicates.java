package places;

import java.io.IOException;
import java.util.TreeSet;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

/** A MapReduce job that finds the places that a delivery lists more than once. */
public final class Duplicates {
    private Duplicates() {}

    /** Brings together the ids of places that look alike. */
    public static final class ByIdentity extends Mapper<LongWritable, Text, Text, Text> {
        @Override
        protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
            Place place = new Place(line.toString());
            context.write(new Text(place.identity()), new Text(place.id));
        }
    }

    /** Reports all but the lowest id of each group. */
    public static final class AllButFirst extends Reducer<Text, Text, Text, Text> {
        @Override
        protected void reduce(Text identity, Iterable<Text> group, Context context)
                throws IOException, InterruptedException {
            TreeSet<String> ids = new TreeSet<>();
            group.forEach(id -> ids.add(id.toString()));
            Text finding = new Text("duplicate of " + ids.pollFirst());
            for (String id : ids) {
                context.write(new Text(id), finding);
            }
        }
    }
}
