<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.kaiwu.workbench</id>
  <name>KAIWU</name>
  <name xml:lang="zh-CN">开物</name>
  <summary>Approve work for coding agents and keep the evidence</summary>
  <summary xml:lang="zh-CN">审批编程智能体的工作，并留存证据</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>Apache-2.0</project_license>
  <description>
    <p>KAIWU is a local workbench for coding agents. Nothing runs until you approve it, every attempt works on a private copy of the repository inside a sandbox, and your checkout changes only when you accept the result.</p>
    <p xml:lang="zh-CN">开物是一个本地的编程智能体工作台。未经批准，任何任务都不会运行；每次尝试都在沙箱中的仓库副本上进行；只有你接受结果后，工作目录才会改变。</p>
  </description>
  <launchable type="desktop-id">kaiwu.desktop</launchable>
  <provides>
    <binary>kaiwu</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="@VERSION@" date="@DATE@"/>
  </releases>
</component>
