<!-- What the legged robots share: the floor, the object to fetch, and their defaults. -->
<mujoco>
  <option timestep="0.02" jacobian="dense"/>
  <default>
    <geom type="capsule" size="0.1" contype="0" conaffinity="0" rgba="0.12 0.31 0.61 1"/>
    <!-- Damping and the force cap limit a joint to 2 rad/s. Faster legs would leap, not walk. -->
    <joint axis="0 1 0" damping="100" armature="0.1" solreflimit="0.04 1"/>
    <position kp="1500" forcerange="-200 200" inheritrange="1"/>
    <pair solref="0.05 1" friction="1 1 0.005 0.0001 0.0001"/>
    <default class="stud">
      <geom type="sphere" size="0.05" mass="0" group="3"/>
    </default>
    <default class="grip">
      <pair friction="2 2 0.005 0.0001 0.0001"/>
    </default>
    <default class="bump">
      <!-- Keeps parts from passing through each other, at a quarter of friction's cost. -->
      <pair condim="1"/>
    </default>
  </default>
  <worldbody>
    <light directional="true" pos="0 -2 8" dir="0.2 0.3 -1"/>
    <geom name="floor" type="plane" size="20 20 0.1" rgba="0.9 0.9 0.9 1"/>
    <body name="object" pos="0 0 0.699">
      <joint type="free" damping="0.05" armature="0"/>  <!-- or once toppled it rolls for ever -->
      <!-- With a rod's unequal inertias, Euler steps make a tumbling object spin ever faster. -->
      <inertial pos="0 0 0" mass="0.5" diaginertia="0.09 0.09 0.09"/>
      <geom type="cylinder" size="0.2 0.7" rgba="0.82 0.29 0.36 1"/>
      <!-- It collides through these. MJX and C MuJoCo disagree about a box or cylinder on a plane. -->
      <geom name="stud_1" class="stud" pos="0.2 0 -0.65"/>
      <geom name="stud_2" class="stud" pos="-0.2 0 -0.65"/>
      <geom name="stud_3" class="stud" pos="0 0.2 -0.65"/>
      <geom name="stud_4" class="stud" pos="0 -0.2 -0.65"/>
      <geom name="cap" class="stud" pos="0 0 0.5" size="0.2"/>
      <geom name="object" fromto="0 0 -0.5 0 0 0.5" size="0.2" mass="0" group="3"/>
    </body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="stud_1"/>
    <pair geom1="floor" geom2="stud_2"/>
    <pair geom1="floor" geom2="stud_3"/>
    <pair geom1="floor" geom2="stud_4"/>
    <pair geom1="floor" geom2="cap" class="bump"/>
  </contact>
  <sensor>
    <framepos name="object" objtype="body" objname="object"/>
    <framezaxis name="object_axis" objtype="xbody" objname="object"/>
    <framepos name="left_tip" objtype="site" objname="left_tip"/>
    <framepos name="right_tip" objtype="site" objname="right_tip"/>
    <framepos name="back" objtype="site" objname="back"/>
    <framezaxis name="up" objtype="site" objname="back"/>
    <contact name="left_touch" geom1="left_tip" geom2="object" data="found"/>
    <contact name="right_touch" geom1="right_tip" geom2="object" data="found"/>
  </sensor>
</mujoco>
