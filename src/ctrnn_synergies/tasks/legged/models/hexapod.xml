<!-- The chapter's hexapod: three identical segments. The object's first spot is the origin. -->
<mujoco model="hexapod">
  <include file="legged.xml"/>
  <default>
    <default class="segment">
      <geom type="box" size="0.4 0.5 0.15" mass="1"/>
      <joint range="-45 120"/>
      <position kp="600"/>
    </default>
    <default class="girth">
      <!-- A segment's box collides through this. -->
      <geom fromto="0 -0.3 0 0 0.3 0" size="0.3" mass="0" group="3"/>
    </default>
    <default class="leg">
      <joint range="-45 45"/>
      <geom fromto="0 0 0 0 0 -1" mass="0.5"/>
      <position kp="600"/>
      <default class="spread">
        <joint range="-22 45"/>  <!-- inwards, until the feet almost meet -->
      </default>
    </default>
    <default class="foot">
      <geom type="sphere" pos="0 0 -1" mass="0"/>
    </default>
  </default>
  <worldbody>
    <body name="middle" pos="-1.7 0 1.099">
      <freejoint/>
      <site name="back" pos="0.3 0 0.15"/>
      <geom class="segment"/>
      <geom name="middle_girth" class="girth"/>
      <body name="middle_left_leg" pos="0 0.5 0">
        <joint name="middle_left_swing" class="leg"/><joint name="middle_left_spread" class="spread" axis="1 0 0"/>
        <geom name="middle_left_leg" class="leg"/><geom name="middle_left_foot" class="foot"/>
      </body>
      <body name="middle_right_leg" pos="0 -0.5 0">
        <joint name="middle_right_swing" class="leg"/><joint name="middle_right_spread" class="spread" axis="-1 0 0"/>
        <geom name="middle_right_leg" class="leg"/><geom name="middle_right_foot" class="foot"/>
      </body>
      <body name="front" pos="1 0 0">
        <joint name="front_spine" class="segment" pos="-0.5 0 0" axis="0 -1 0"/>
        <geom class="segment"/>
        <geom name="front_girth" class="girth"/>
        <body name="front_left_leg" pos="0 0.5 0">
          <joint name="front_left_swing" class="leg"/><joint name="front_left_spread" class="spread" axis="1 0 0"/>
          <geom name="left_tip" class="leg"/><geom name="front_left_foot" class="foot"/>
          <site name="left_tip" pos="0 0 -0.85"/>
        </body>
        <body name="front_right_leg" pos="0 -0.5 0">
          <joint name="front_right_swing" class="leg"/><joint name="front_right_spread" class="spread" axis="-1 0 0"/>
          <geom name="right_tip" class="leg"/><geom name="front_right_foot" class="foot"/>
          <site name="right_tip" pos="0 0 -0.85"/>
        </body>
      </body>
      <body name="rear" pos="-1 0 0">
        <joint name="rear_spine" class="segment" pos="0.5 0 0"/>
        <geom class="segment"/>
        <geom name="rear_girth" class="girth"/>
        <body name="rear_left_leg" pos="0 0.5 0">
          <joint name="rear_left_swing" class="leg"/><joint name="rear_left_spread" class="spread" axis="1 0 0"/>
          <geom name="rear_left_leg" class="leg"/><geom name="rear_left_foot" class="foot"/>
        </body>
        <body name="rear_right_leg" pos="0 -0.5 0">
          <joint name="rear_right_swing" class="leg"/><joint name="rear_right_spread" class="spread" axis="-1 0 0"/>
          <geom name="rear_right_leg" class="leg"/><geom name="rear_right_foot" class="foot"/>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="front_left_foot"/>
    <pair geom1="floor" geom2="front_right_foot"/>
    <pair geom1="floor" geom2="middle_left_foot"/>
    <pair geom1="floor" geom2="middle_right_foot"/>
    <pair geom1="floor" geom2="rear_left_foot"/>
    <pair geom1="floor" geom2="rear_right_foot"/>
    <pair geom1="floor" geom2="front_girth"/>
    <pair geom1="floor" geom2="middle_girth"/>
    <pair geom1="floor" geom2="rear_girth"/>
    <pair geom1="left_tip" geom2="object" class="grip"/>
    <pair geom1="right_tip" geom2="object" class="grip"/>
    <pair geom1="front_girth" geom2="object" class="bump"/>
    <pair geom1="middle_girth" geom2="object" class="bump"/>
    <pair geom1="rear_girth" geom2="object" class="bump"/>
    <pair geom1="middle_left_leg" geom2="object" class="bump"/>
    <pair geom1="middle_right_leg" geom2="object" class="bump"/>
  </contact>
  <actuator>
    <position name="front_left_swing" joint="front_left_swing" class="leg"/>
    <position name="front_left_spread" joint="front_left_spread" class="leg"/>
    <position name="front_right_swing" joint="front_right_swing" class="leg"/>
    <position name="front_right_spread" joint="front_right_spread" class="leg"/>
    <position name="middle_left_swing" joint="middle_left_swing" class="leg"/>
    <position name="middle_left_spread" joint="middle_left_spread" class="leg"/>
    <position name="middle_right_swing" joint="middle_right_swing" class="leg"/>
    <position name="middle_right_spread" joint="middle_right_spread" class="leg"/>
    <position name="rear_left_swing" joint="rear_left_swing" class="leg"/>
    <position name="rear_left_spread" joint="rear_left_spread" class="leg"/>
    <position name="rear_right_swing" joint="rear_right_swing" class="leg"/>
    <position name="rear_right_spread" joint="rear_right_spread" class="leg"/>
    <position name="front_spine" joint="front_spine" class="segment"/>
    <position name="rear_spine" joint="rear_spine" class="segment"/>
  </actuator>
  <sensor>
    <contact name="front_left_foot" geom1="floor" geom2="front_left_foot" data="found"/>
    <contact name="front_right_foot" geom1="floor" geom2="front_right_foot" data="found"/>
    <contact name="middle_left_foot" geom1="floor" geom2="middle_left_foot" data="found"/>
    <contact name="middle_right_foot" geom1="floor" geom2="middle_right_foot" data="found"/>
    <contact name="rear_left_foot" geom1="floor" geom2="rear_left_foot" data="found"/>
    <contact name="rear_right_foot" geom1="floor" geom2="rear_right_foot" data="found"/>
  </sensor>
</mujoco>
