import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Callable;
import org.apache.oozie.client.AuthOozieClient;
import org.apache.oozie.client.CoordinatorAction;
import org.apache.oozie.client.Job;
import org.apache.oozie.client.OozieClient;
import org.apache.oozie.client.OozieClientException;
import org.apache.oozie.client.WorkflowJob;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Oozie's own Java client against Howdah. */
@Timeout(60)
class OozieClientTest {
    private static Process howdah;
    private static OozieClient oozie;

    @TempDir Path app;

    @BeforeAll
    static void start() throws IOException {
        String program = System.getenv().getOrDefault("HOWDAH", "howdah");
        howdah = new ProcessBuilder(program, "dev", "--listen", "127.0.0.1:0")
                .redirectError(ProcessBuilder.Redirect.INHERIT).start();
        String line = new BufferedReader(new InputStreamReader(howdah.getInputStream(), StandardCharsets.UTF_8)).readLine();
        oozie = new AuthOozieClient(line.substring(line.indexOf("http://")));
    }

    @AfterAll
    static void stop() throws InterruptedException {
        howdah.destroy();
        assertEquals(0, howdah.waitFor());
    }

    /** Two daily slots, each of which waits for a folder. Only the first one's is there. */
    @BeforeEach
    void writeApplication() throws IOException {
        Files.createDirectory(app.resolve("01"));
        Files.writeString(app.resolve("workflow.xml"), """
                <workflow-app xmlns="uri:oozie:workflow:1.0" name="from-java"><start to="end"/><end name="end"/></workflow-app>
                """);
        Files.writeString(app.resolve("coordinator.xml"), """
                <coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily" frequency="1440"
                    start="2024-01-01T00:00Z" end="2024-01-03T00:00Z" timezone="UTC">
                  <controls><timeout>-1</timeout></controls>
                  <datasets>
                    <dataset name="days" frequency="1440" initial-instance="2024-01-01T00:00Z" timezone="UTC">
                      <uri-template>${root}/${DAY}</uri-template><done-flag/>
                    </dataset>
                  </datasets>
                  <input-events>
                    <data-in name="day" dataset="days"><instance>${coord:current(0)}</instance></data-in>
                  </input-events>
                  <action><workflow><app-path>${root}</app-path></workflow></action>
                </coordinator-app>
                """);
        Files.writeString(app.resolve("bundle.xml"), """
                <bundle-app xmlns="uri:oozie:bundle:0.2" name="all">
                  <coordinator name="daily"><app-path>${root}/coordinator.xml</app-path></coordinator>
                </bundle-app>
                """);
    }

    @Test
    void aCoordinatorIsFollowedAndKilled() throws Exception {
        String id = oozie.run(job(OozieClient.COORDINATOR_APP_PATH));
        await(() -> slots(id).equals("[SUCCEEDED, WAITING]"));

        List<CoordinatorAction> slots = oozie.getCoordJobInfo(id).getActions();
        assertEquals(Instant.parse("2024-01-02T00:00:00Z"), slots.get(1).getNominalTime().toInstant());
        assertEquals("file://" + app + "/02", slots.get(1).getMissingDependencies());
        WorkflowJob first = oozie.getJobInfo(slots.get(0).getExternalId());
        assertEquals(WorkflowJob.Status.SUCCEEDED, first.getStatus());
        assertEquals(System.getProperty("user.name"), first.getUser());
        assertTrue(oozie.getJobLog(id).contains(id));

        oozie.kill(id);
        assertEquals(Job.Status.KILLED, oozie.getCoordJobInfo(id).getStatus());
        await(() -> slots(id).equals("[SUCCEEDED, KILLED]"));
    }

    @Test
    void aBundleIsFollowedAndKilledWithItsCoordinator() throws Exception {
        String id = oozie.run(job(OozieClient.BUNDLE_APP_PATH));
        await(() -> oozie.getBundleJobInfo(id).getCoordinators().size() == 1);
        String member = oozie.getBundleJobInfo(id).getCoordinators().get(0).getId();
        await(() -> slots(member).equals("[SUCCEEDED, WAITING]"));
        assertEquals(id, oozie.getBundleJobsInfo("name=all;status=RUNNING", 1, 10).get(0).getId());
        assertEquals(member + "@2", oozie.getBulkInfo("bundle=all;actionstatus=WAITING", 1, 10).get(0).getAction().getId());

        oozie.kill(id);
        await(() -> oozie.getCoordJobInfo(member).getStatus() == Job.Status.KILLED);
        assertEquals("KILLED", oozie.getStatus(id));
    }

    @Test
    void aRefusalCarriesOoziesCode() {
        assertEquals("E0604", assertThrows(OozieClientException.class, () -> oozie.getJobInfo("absent-W")).getErrorCode());
    }

    private Properties job(String pathName) {
        Properties job = oozie.createConfiguration();
        job.setProperty(pathName, "file://" + app);
        job.setProperty("root", "file://" + app);
        return job;
    }

    private static String slots(String id) throws OozieClientException {
        return oozie.getCoordJobInfo(id).getActions().stream().map(CoordinatorAction::getStatus).toList().toString();
    }

    private static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(20);
        }
    }
}
