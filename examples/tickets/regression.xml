<?xml version="1.0" encoding="utf-8"?>
<testsuites>
  <testsuite name="nightly" tests="1" failures="1">
    <properties>
      <property name="bug" value="1011"/>
    </properties>
    <testcase classname="tests.test_cache" name="test_drafts_get_room_too" time="0.002">
      <failure message="assert 2 == 3">tests/test_cache.py:7: AssertionError</failure>
    </testcase>
  </testsuite>
</testsuites>
