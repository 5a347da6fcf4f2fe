// What the examples in the documentation run against: a real master, its address, and an application for it.
{
    let folder = tempfile::tempdir()?;
    let app = format!("file://{}", folder.path().display());
    let workflow = r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="nightly">
        <start to="end"/><end name="end"/></workflow-app>"#;
    let coordinator = format!(
        r#"<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily" frequency="1440"
            start="2024-01-01T00:00Z" end="2024-01-04T00:00Z" timezone="UTC">
        <action><workflow><app-path>{app}</app-path></workflow></action></coordinator-app>"#
    );
    std::fs::write(folder.path().join("workflow.xml"), workflow)?;
    std::fs::write(folder.path().join("coordinator.xml"), coordinator)?;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?.to_string();
    let (peers, data) = ([(1, address.clone())].into(), folder.path().join("data"));
    let options = howdah_master::Options { id: 1, peers, data, settings: Default::default() };
    let master = howdah_master::Master::start(options).await?;
    tokio::spawn(async move { master.serve(listener).await });
    (folder, address, app)
}
