package places;

import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Properties;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** Tells the workflow how many places a file has, and where their middle is. */
public final class Survey {
    private Survey() {}

    public static void main(String[] arguments) throws IOException {
        List<Place> places = read(new Path(arguments[0]));
        if (places.isEmpty()) {
            throw new IOException(arguments[0] + " has no places");
        }
        Properties captured = new Properties();
        captured.setProperty("places", Integer.toString(places.size()));
        captured.setProperty("latitude", median(places, place -> place.latitude));
        captured.setProperty("longitude", median(places, place -> place.longitude));
        try (OutputStream output = new FileOutputStream(System.getProperty("oozie.action.output.properties"))) {
            captured.store(output, null);
        }
    }

    private static List<Place> read(Path file) throws IOException {
        try (BufferedReader reader = new BufferedReader(
                new InputStreamReader(file.getFileSystem(new Configuration()).open(file), StandardCharsets.UTF_8))) {
            return reader.lines().map(Place::new).collect(Collectors.toList());
        }
    }

    /** A mean would be dragged away by the very strays that are to be found. */
    private static String median(List<Place> places, ToDoubleFunction<Place> coordinate) {
        return Double.toString(places.stream().mapToDouble(coordinate).sorted().toArray()[places.size() / 2]);
    }
}
