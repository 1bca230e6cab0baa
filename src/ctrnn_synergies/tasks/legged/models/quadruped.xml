<!-- The chapter's quadruped, with upright legs. The object's first spot is the origin. -->
<mujoco model="quadruped">
  <include file="legged.xml"/>
  <default>
    <default class="leg">
      <joint range="-20 20"/>
      <geom fromto="0 0 0 0 0 -0.5" mass="0.5"/>
    </default>
    <default class="ball">
      <geom type="sphere" mass="0"/>
    </default>
    <default class="claw">
      <joint damping="10"/>
      <position kp="60" forcerange="-50 50"/>
    </default>
  </default>
  <worldbody>
    <body name="torso" pos="-2.4 0 1.099">
      <freejoint/>
      <geom type="box" size="1.5 0.5 0.15" mass="3"/>
      <!-- The box collides through these. -->
      <geom name="left_flank" fromto="-1.35 0.35 0 1.35 0.35 0" size="0.15" mass="0" group="3"/>
      <geom name="right_flank" fromto="-1.35 -0.35 0 1.35 -0.35 0" size="0.15" mass="0" group="3"/>
      <geom name="spine" fromto="-1.35 0 0 1.35 0 0" size="0.15" mass="0" group="3"/>
      <site name="back" pos="0.9 0 0.25"/>
      <body name="front_left_thigh" pos="1.3 0.6 0">
        <joint name="front_left_hip" class="leg"/><geom class="leg"/>
        <body name="front_left_shin" pos="0 0 -0.5">
          <joint name="front_left_knee" class="leg"/><geom name="front_left_shin" class="leg"/>
          <geom name="front_left_knee" class="ball"/><geom name="front_left_foot" class="ball" pos="0 0 -0.5"/>
        </body>
      </body>
      <body name="front_right_thigh" pos="1.3 -0.6 0">
        <joint name="front_right_hip" class="leg"/><geom class="leg"/>
        <body name="front_right_shin" pos="0 0 -0.5">
          <joint name="front_right_knee" class="leg"/><geom name="front_right_shin" class="leg"/>
          <geom name="front_right_knee" class="ball"/><geom name="front_right_foot" class="ball" pos="0 0 -0.5"/>
        </body>
      </body>
      <body name="rear_left_thigh" pos="-1.3 0.6 0">
        <joint name="rear_left_hip" class="leg"/><geom class="leg"/>
        <body name="rear_left_shin" pos="0 0 -0.5">
          <joint name="rear_left_knee" class="leg"/><geom name="rear_left_shin" class="leg"/>
          <geom name="rear_left_knee" class="ball"/><geom name="rear_left_foot" class="ball" pos="0 0 -0.5"/>
        </body>
      </body>
      <body name="rear_right_thigh" pos="-1.3 -0.6 0">
        <joint name="rear_right_hip" class="leg"/><geom class="leg"/>
        <body name="rear_right_shin" pos="0 0 -0.5">
          <joint name="rear_right_knee" class="leg"/><geom name="rear_right_shin" class="leg"/>
          <geom name="rear_right_knee" class="ball"/><geom name="rear_right_foot" class="ball" pos="0 0 -0.5"/>
        </body>
      </body>
      <body pos="1.5 0 0">
        <joint name="claw_base" axis="0 -1 0" range="-15 120" damping="50"/>
        <geom name="claw_base" fromto="0 -0.4 0 0 0.4 0" mass="0.3"/>
        <body pos="0 0.4 0">
          <joint name="left_claw" class="claw" axis="0 0 -1" range="-45 45"/>
          <geom name="left_claw" fromto="0 0 0 0.55 0.25 0" mass="0.1"/>
          <body pos="0.55 0.25 0">
            <joint name="left_tip" class="claw" axis="0 0 -1" range="-75 75"/>
            <geom name="left_tip" fromto="0 0 0 0.6 0 0" mass="0.1"/>
            <site name="left_tip" pos="0.45 0 0"/>
          </body>
        </body>
        <body pos="0 -0.4 0">
          <joint name="right_claw" class="claw" axis="0 0 1" range="-45 45"/>
          <geom name="right_claw" fromto="0 0 0 0.55 -0.25 0" mass="0.1"/>
          <body pos="0.55 -0.25 0">
            <joint name="right_tip" class="claw" axis="0 0 1" range="-75 75"/>
            <geom name="right_tip" fromto="0 0 0 0.6 0 0" mass="0.1"/>
            <site name="right_tip" pos="0.45 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="front_left_foot"/>
    <pair geom1="floor" geom2="front_right_foot"/>
    <pair geom1="floor" geom2="rear_left_foot"/>
    <pair geom1="floor" geom2="rear_right_foot"/>
    <pair geom1="floor" geom2="left_flank"/>
    <pair geom1="floor" geom2="right_flank"/>
    <pair geom1="left_tip" geom2="object" class="grip"/>
    <pair geom1="right_tip" geom2="object" class="grip"/>
    <pair geom1="floor" geom2="front_left_knee" class="bump"/>
    <pair geom1="floor" geom2="front_right_knee" class="bump"/>
    <pair geom1="floor" geom2="rear_left_knee" class="bump"/>
    <pair geom1="floor" geom2="rear_right_knee" class="bump"/>
    <pair geom1="floor" geom2="left_tip" class="bump"/>
    <pair geom1="floor" geom2="right_tip" class="bump"/>
    <pair geom1="left_tip" geom2="right_tip" class="bump"/>
    <pair geom1="left_claw" geom2="object" class="bump"/>
    <pair geom1="right_claw" geom2="object" class="bump"/>
    <pair geom1="claw_base" geom2="object" class="bump"/>
    <pair geom1="left_flank" geom2="object" class="bump"/>
    <pair geom1="right_flank" geom2="object" class="bump"/>
    <pair geom1="spine" geom2="object" class="bump"/>
    <pair geom1="front_left_shin" geom2="object" class="bump"/>
    <pair geom1="front_right_shin" geom2="object" class="bump"/>
    <pair geom1="rear_left_shin" geom2="object" class="bump"/>
    <pair geom1="rear_right_shin" geom2="object" class="bump"/>
  </contact>
  <actuator>
    <position name="front_left_hip" joint="front_left_hip"/>
    <position name="front_left_knee" joint="front_left_knee"/>
    <position name="front_right_hip" joint="front_right_hip"/>
    <position name="front_right_knee" joint="front_right_knee"/>
    <position name="rear_left_hip" joint="rear_left_hip"/>
    <position name="rear_left_knee" joint="rear_left_knee"/>
    <position name="rear_right_hip" joint="rear_right_hip"/>
    <position name="rear_right_knee" joint="rear_right_knee"/>
    <position name="claw_base" joint="claw_base" kp="200"/>
    <position name="left_claw" joint="left_claw" class="claw"/>
    <position name="left_tip" joint="left_tip" class="claw"/>
    <position name="right_claw" joint="right_claw" class="claw"/>
    <position name="right_tip" joint="right_tip" class="claw"/>
  </actuator>
  <sensor>
    <contact name="front_left_foot" geom1="floor" geom2="front_left_foot" data="found"/>
    <contact name="front_right_foot" geom1="floor" geom2="front_right_foot" data="found"/>
    <contact name="rear_left_foot" geom1="floor" geom2="rear_left_foot" data="found"/>
    <contact name="rear_right_foot" geom1="floor" geom2="rear_right_foot" data="found"/>
  </sensor>
</mujoco>
