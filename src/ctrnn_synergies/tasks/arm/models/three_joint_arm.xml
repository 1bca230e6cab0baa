<!-- The arm with a wrist, and the same reach and mass. Joint friction and damping are set from the Arm settings. -->
<mujoco model="three-joint-arm">
  <compiler angle="radian"/>
  <option timestep="0.01"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <default class="segment">
      <joint axis="0 0 1" frictionloss="0.1" damping="8"/>
      <geom type="capsule" size="0.1" fromto="0 0 0 2 0 0" mass="1"/>
    </default>
  </default>
  <worldbody>
    <geom name="paper" type="plane" size="5 5 0.1"/>
    <body name="upper_arm" pos="0 0 0.5">
      <joint name="shoulder" class="segment"/>
      <geom class="segment"/>
      <body name="forearm" pos="2 0 0">
        <joint name="elbow" class="segment" range="0 3.14159"/>
        <geom class="segment" fromto="0 0 0 1.2 0 0" mass="0.6"/>
        <body name="hand" pos="1.2 0 0">
          <joint name="wrist" class="segment" range="-1.5708 1.5708"/>
          <geom class="segment" fromto="0 0 0 0.8 0 0" mass="0.4"/>
          <body name="pen" pos="0.8 0 -0.45">
            <joint name="pen" type="slide" axis="0 0 1" range="0 0.2" frictionloss="0.01"/>
            <geom name="nib" type="sphere" size="0.05" mass="0.1"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="shoulder_torque" joint="shoulder"/>
    <motor name="elbow_torque" joint="elbow"/>
    <motor name="wrist_torque" joint="wrist"/>
    <motor name="pen_lift" joint="pen"/>
  </actuator>
</mujoco>
