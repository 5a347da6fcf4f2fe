<?xml version="1.0" encoding="UTF-8"?>
<!-- Takes in each day's delivery of places, validates it, and deletes old ones. -->
<bundle-app xmlns="uri:oozie:bundle:0.2" name="place-validation">
  <coordinator name="accept">
    <app-path>${home}/app/accept</app-path>
  </coordinator>

  <coordinator name="validate">
    <app-path>${home}/app/validate</app-path>
  </coordinator>

  <coordinator name="expire">
    <app-path>${home}/app/expire</app-path>
  </coordinator>
</bundle-app>
